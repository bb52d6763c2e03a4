for (const button of document.querySelectorAll(".sortable button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement, body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const text = row => row.cells[heading.cellIndex].textContent;
    const number = row => parseFloat(text(row).replaceAll(",", ""));
    const names = new Intl.Collator("zh", { numeric: true });
    const order = heading.cellIndex === 0
      ? (a, b) => sign * names.compare(text(a), text(b))
      // A missing figure goes last either way.
      : (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b));
    body.append(...[...body.rows].sort(order));
  });
}
