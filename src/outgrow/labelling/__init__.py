"""The page of `outgrow label`: one sitting of a person who labels rows, and the local server that shows it."""
