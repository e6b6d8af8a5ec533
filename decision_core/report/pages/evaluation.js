const filter = document.getElementById("filter");
function applyFilter() {
  for (const row of document.querySelectorAll("#cases tbody tr")) {
    row.hidden = filter.value !== "" && !row.classList.contains(filter.value);
  }
}
filter.addEventListener("change", applyFilter);
applyFilter(); // a reload keeps the choice
