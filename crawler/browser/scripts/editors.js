// Writes into code editors and rich-text editors. They keep their text in a model, and only draw it.

const CODE_EDITOR = ".CodeMirror, .cm-editor, .monaco-editor, .ace_editor";
const EDITOR_INPUT = '[contenteditable=""], [contenteditable=true], [role=textbox], textarea:not([readonly])';

const isEditor = (element) =>
  element.matches(CODE_EDITOR) || (element.isContentEditable && !parentOf(element).isContentEditable);

function textOfEditor(editor) {
  const lines = editor.querySelector(".view-lines, .cm-content, .ace_content") ?? editor;
  const placeholder = lines.querySelector("[class*=placeholder]")?.textContent ?? "";
  return editor.CodeMirror?.getValue() ?? lines.textContent.replace(placeholder, "").replace(/\s+/g, " ").trim();
}

// Replaces an editor's text, by the first way that it responds to.
async function writeInEditor(editor, text) {
  if (editor.CodeMirror) return editor.CodeMirror.setValue(text);
  const input = editor.isContentEditable ? editor : editor.querySelector(EDITOR_INPUT);
  if (!input) return;
  const before = textOfEditor(editor);
  const paste = () => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }));
  };
  const insert = () => document.execCommand("insertText", false, text);
  // A code editor closes the brackets that are typed, but not those that are pasted.
  const ways = editor.isContentEditable ? [insert, paste] : [paste, insert];
  for (const write of [...ways, () => typeForReal(input, text)]) {
    input.focus({ preventScroll: true });
    if (!input.matches(":focus")) return; // the text would go to another field
    if (input.isContentEditable) document.execCommand("selectAll");
    if (!editor.isContentEditable) pressKey(input, "a", /Mac/.test(navigator.userAgent) ? { metaKey: true } : { ctrlKey: true });
    await write();
    await settleInPage();
    if (textOfEditor(editor) !== before) return;
  }
}
