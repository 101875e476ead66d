"""Tables, label sheets and the model file, as plain tables, arrays and dicts."""
