// Writes the block to paste from the ticked requests. The server has already quoted each rule for TOML.
const block = document.getElementById("block");
const copied = document.getElementById("copied");

function writeBlock() {
  const ticked = [...document.querySelectorAll(".review input:checked")].map((box) => box.value);
  const { header, key, kept } = block.dataset;
  const rules = [...new Set([...JSON.parse(kept), ...ticked])];
  const lines = [header, `${key} = [`, ...rules.map((rule) => `  ${rule},`), "]"].filter(Boolean);
  block.textContent = "inline" in block.dataset ? ` ${key} = [${rules.join(", ")}], ` : `${lines.join("\n")}\n`;
  document.getElementById("paste").hidden = !ticked.length;
  copied.textContent = "";
}

async function copyBlock() {
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    copied.textContent = "Copied.";
  } catch {
    // Over plain HTTP, only a loopback address has the clipboard API.
    copied.textContent = document.execCommand("copy") ? "Copied." : "It is selected. Copy it with the keyboard.";
  }
}

if (block) {
  document.querySelector(".review").addEventListener("change", writeBlock);
  document.getElementById("copy").addEventListener("click", copyBlock);
}
