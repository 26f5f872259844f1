const data = JSON.parse(document.getElementById("data").textContent);
const storeKey = `kdc-review-${data.digest}`;
const known = new Set([...data.domains, "oos"]);
const requests = new Map(data.requests.map((request) => [`request-${request.row}`, request]));
const fields = [...document.querySelectorAll(".list input")];
const buttons = [...document.querySelectorAll("button[data-for]")];
const download = document.getElementById("download");
let given = {}; // What the owner has entered, by the name of its field.

function withStore(action) {
  try {
    action(localStorage);
  } catch {
    document.getElementById("unsaved").hidden = false;
  }
}

function load() {
  withStore((store) => (given = JSON.parse(store.getItem(storeKey)) ?? {}));
  show();
}

function give(name, value) {
  given[name] = value;
  withStore((store) => store.setItem(storeKey, JSON.stringify(given)));
  show();
}

const entered = (name) => (given[name] ?? "").trim();
const inherited = ({ row, cluster }) => (given[`skip-${row}`] ? "" : entered(`group-${cluster}`));
const labelOf = (request) => entered(`request-${request.row}`) || inherited(request);

function show() {
  for (const field of fields) {
    if (field.type === "checkbox") {
      field.checked = !given[field.name];
      continue;
    }
    const value = given[field.name] ?? "";
    const hint = (requests.has(field.name) && inherited(requests.get(field.name))) || "Label";
    if (field.value !== value) field.value = value;
    if (field.placeholder !== hint) field.placeholder = hint;
    field.parentElement.classList.toggle("new", Boolean(value.trim()) && !known.has(value.trim()));
  }
  for (const button of buttons) button.ariaPressed = entered(button.dataset.for) === button.value;
  const count = data.requests.filter(labelOf).length;
  document.getElementById("count").value = `${count.toLocaleString("en")} labelled`;
  download.disabled = !count;
}

function offerLabels() {
  const names = new Set([...data.requests.map(labelOf).filter(Boolean), ...known]);
  document.getElementById("labels").replaceChildren(...[...names].map((name) => new Option(name)));
}

// A spreadsheet takes a cell that starts with a tab as text, and not as a formula, number or date. kdc drops the tab.
function cell(text) {
  const guard = /^\P{L}|\d|^(true|false)$/iu.test(text) ? "\t" : "";
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

// Escaped, so that no formula starts inside a list, whichever separator a spreadsheet cuts it at.
function listCell(items) {
  const escape = (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`;
  return items.length ? JSON.stringify(items).replace(/[=+@]|(?<![\p{L}\d])-/gu, escape) : "";
}

function table() {
  const rows = data.requests.filter(labelOf).map((request) => ({
    text: request.text,
    label: labelOf(request),
    enabled: listCell(data.enabled[request.enabled]),
    history: listCell(request.history),
    group: request.group ?? "",
  }));
  const columns = Object.keys(rows[0]).filter((column) => rows.some((row) => row[column]));
  const lines = rows.map((row) => columns.map((column) => cell(row[column])).join(","));
  return `\ufeff${[columns.join(","), ...lines].join("\r\n")}\r\n`;
}

for (const field of fields) {
  field.addEventListener("input", () => give(field.name, field.type === "checkbox" ? !field.checked : field.value));
  field.addEventListener("focus", offerLabels);
}
for (const button of buttons) {
  button.addEventListener("click", () => give(button.dataset.for, button.ariaPressed === "true" ? "" : button.value));
}
download.addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([table()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "labelled.csv" }).click();
});
addEventListener("storage", load); // From the same page in another tab.
load();
