// A search box keeps the rows of its section that hold every word. More are laid out as the list scrolls.
for (const box of document.querySelectorAll("input[type=search]")) {
  const section = box.closest("section");
  const list = section.querySelector(".scroll");
  const rows = [...list.querySelectorAll("tbody tr")];
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const texts = rows.map((row) => fold(row.textContent));
  let waiting = [];
  const more = () => waiting.splice(0, 100).forEach((row) => (row.hidden = false));
  const search = () => {
    const words = fold(box.value).split(/\s+/);
    waiting = rows.filter((_, index) => words.every((word) => texts[index].includes(word)));
    section.querySelector("output").value = box.value ? `Found: ${waiting.length.toLocaleString("en")}.` : "";
    rows.forEach((row) => (row.hidden = true));
    more();
    list.scrollTop = 0;
  };
  box.addEventListener("input", search);
  list.addEventListener("scroll", () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && more());
  search();
}

// A click on a message fades the other threads, and a second click brings them back.
for (const chat of document.querySelectorAll(".threads")) {
  let chosen;
  chat.addEventListener("click", (event) => {
    const thread = event.target.closest(".message")?.dataset.thread;
    chosen = thread === chosen ? undefined : thread;
    for (const message of chat.children) {
      message.classList.toggle("faded", chosen !== undefined && message.dataset.thread !== chosen);
    }
  });
}
