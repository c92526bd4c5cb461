/** Copies an element's text, and says so on the button. The newer clipboard API is absent on plain HTTP. */
export function copyFrom(source: Element, button: HTMLElement): void {
  const selection = getSelection();
  selection?.selectAllChildren(source);
  if (!document.execCommand("copy")) return;
  selection?.removeAllRanges();
  button.textContent = "Copied";
  setTimeout(() => {
    button.textContent = "Copy";
  }, 1500);
}
