// Shows the sentence that was worked out for each threshold. Without scripts, it stays hidden.
for (const box of document.querySelectorAll(".slider")) {
  const sentences = JSON.parse(box.dataset.steps);
  const input = box.querySelector("input");
  const output = box.querySelector("output");
  const show = () => {
    output.textContent = sentences[input.value];
  };
  input.addEventListener("input", show);
  show();
  box.hidden = false;
}
