// The form beside the plan, in which an edit is made ready.
import { byId, fill } from "./dom.js";
import { send } from "./edits.js";

const DEGREE = Math.PI / 180;

// Each number of the form: where the draft keeps it, and its unit.
function numbersOf(draft) {
  const { disc, pose, fixed } = draft ?? {};
  const at = !fixed && (disc ?? pose);
  return {
    x: at && [at, 0, 1],
    y: at && [at, 1, 1],
    radius: disc && [disc, 2, 1],
    heading: pose && [pose, 2, DEGREE],
  };
}

const field = (name) => byId("editor").elements[name];

class Editor {
  task = null;
  onChange = () => {};
  #opener = null;

  get draft() {
    return this.task?.draft;
  }

  // A task has a model, a title, help, and `edit(name, draft)`, which gives the edit or else a
  // sentence that says what is lacking. It may have a draft, and a name to start from.
  open(task) {
    [this.task, this.#opener] = [task, document.activeElement];
    fill("editor-title", task.title);
    fill("editor-help", task.help);
    fill("editor-problem");
    field("name").value = task.name ?? "";
    const wanted = { name: task.name !== undefined, ...numbersOf(task.draft) };
    for (const [name, isWanted] of Object.entries(wanted))
      field(name).disabled = field(name).parentElement.hidden = !isWanted;
    this.showNumbers();
    this.onChange();
    byId(task.draft ? "plan-card" : "editor").scrollIntoView({ block: "nearest" });
    (wanted.name ? field("name") : byId("plan")).focus({ preventScroll: true });
  }

  close() {
    this.task = null;
    this.onChange();
    (this.#opener?.checkVisibility() ? this.#opener : byId("plan")).focus({ preventScroll: true });
  }

  showNumbers() {
    for (const [name, place] of Object.entries(numbersOf(this.draft)))
      if (place) field(name).value = Number((place[0][place[1]] / place[2]).toFixed(2));
  }

  #readNumber({ name, valueAsNumber }) {
    const place = numbersOf(this.draft)[name];
    if (!place || !Number.isFinite(valueAsNumber)) return;
    place[0][place[1]] = valueAsNumber * place[2];
    this.onChange();
  }

  // A refused edit keeps its draft, so that it can be mended.
  async #submit() {
    const { task } = this;
    if (task.sending) return;
    const edit = task.edit(field("name").value.trim(), task.draft);
    fill("editor-problem", typeof edit === "string" && edit);
    if (typeof edit === "string") return;
    task.sending = true;
    const done = await send(task.model, edit);
    task.sending = false;
    if (done && this.task === task) this.close();
  }

  listen(onChange) {
    this.onChange = onChange;
    byId("editor").oninput = ({ target }) => this.#readNumber(target);
    byId("editor").onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    byId("editor-cancel").onclick = () => this.close();
    addEventListener("keydown", ({ key }) => key === "Escape" && this.task && this.close());
  }
}

export const editor = new Editor();
