// Shows the sentence that was worked out for each threshold. Without scripts, the slider stays hidden.
for (const box of document.querySelectorAll(".slider")) {
  const steps = JSON.parse(box.dataset.steps), input = box.querySelector("input");
  const show = () => { box.querySelector("output").textContent = steps[input.value]; };
  input.addEventListener("input", show);
  show();
  box.hidden = false;
}
