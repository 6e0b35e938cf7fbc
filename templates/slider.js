// Shows the sentence that was worked out for each threshold. Without scripts, it stays hidden.
for (const box of document.querySelectorAll(".slider")) {
  const sentences = JSON.parse(box.dataset.steps);
  // A user's own template may give no values.
  const values = JSON.parse(box.dataset.values ?? box.dataset.steps);
  const input = box.querySelector("input");
  const output = box.querySelector("output");
  const show = () => {
    output.textContent = sentences[input.value];
    input.setAttribute("aria-valuetext", values[input.value]);
  };
  input.addEventListener("input", show);
  // A browser that restores the thumb, after Back or a reload, sends no input event.
  window.addEventListener("pageshow", show);
  show();
  box.hidden = false;
}
