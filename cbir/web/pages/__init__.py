"""One module a page. `context(visit)` gathers what the template of the same name draws."""
