// Shows the changed labels that hold every word typed, a few at first. Without scripts, all of them show.
const box = document.getElementById("search");
if (box) {
  const FIRST = 8;
  const rows = [...document.querySelectorAll("#changes tbody tr")];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const more = document.getElementById("more");
  let most = FIRST;
  const show = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    let found = 0;
    rows.forEach((row, index) => {
      row.hidden = !words.every((word) => texts[index].includes(word)) || ++found > most;
    });
    document.getElementById("found").textContent = `${Math.min(found, most)} shown of ${found}`;
    more.hidden = found <= most;
  };
  box.addEventListener("input", show);
  more.addEventListener("click", () => {
    most = Infinity;
    show();
  });
  box.hidden = false;
  show();
}
