// The pinned agents.
import { emit, on } from "./bus.js";
import { editAgent } from "./card.js";
import { guarded, openDialog, toast } from "./dialogs.js";
import { avatar, button, fill, h, icon, iconButton, t, tagList } from "./dom.js";
import { hold } from "./hold.js";
import {
  change,
  forgedAgent,
  library,
  MORGAN,
  refresh,
  refreshQuietly,
  register,
  versionOf,
  wholePackage,
} from "./library.js";
import { makeSortable } from "./sortable.js";

export function openDrawer() {
  const list = h("ul.pins");
  const count = h("span.count");
  const announcer = h("p.offscreen", { role: "status" });
  const open = (request) => {
    dialog.close();
    emit("open-agent", request);
  };
  const empty = h(
    "div.empty",
    {},
    icon("bookmark"),
    h("h3", {}, t("noPins")),
    h("p.muted", {}, t("noPinsAbout")),
    button(t("createNew"), () => open({ agentId: MORGAN, afresh: true }), { iconName: "plus" }),
  );

  function row({ agentId, note }) {
    const { displayName: name, summary, tags, recommendedIcon } = forgedAgent(agentId).package;
    const start = guarded(async () => {
      await refresh();
      if (!forgedAgent(agentId)) return;
      // The gateway has every pinned agent. This changes none, and only tells a workflow that lacks it.
      const version = versionOf(agentId);
      await register(await wholePackage(agentId), version);
      open({ agentId, announce: true });
    });
    const remove = guarded(async () => {
      const removing = change("DELETE", `/pins/${agentId}`);
      // The next pin's button is about to take this one's place.
      for (const each of [list, empty]) hold(each, removing);
      await removing;
      dialog.querySelector("button").focus();
    });
    const handle = h(
      "button.icon-button.handle",
      { type: "button", "aria-label": t("reorder", { name }) },
      icon("grip"),
    );
    return h(
      "li.pin",
      { "data-id": agentId },
      h("header", {}, avatar(recommendedIcon), h("h3", {}, name), handle),
      summary && h("p.muted", {}, summary),
      tagList(tags),
      note && h("p.note", {}, note),
      h(
        "footer",
        {},
        button(t("startChat"), start, { style: "primary" }),
        iconButton("sliders", t("editNamed", { name }), () => editAgent(agentId)),
        iconButton("trash", t("removePin", { name }), remove),
      ),
    );
  }

  function show() {
    fill(count, String(library.pins.length));
    fill(list, library.pins.map(row));
    empty.hidden = library.pins.length > 0;
  }

  let saving = Promise.resolve();
  let unsaved = 0;
  makeSortable(list, (moved) => {
    const agentIds = [...list.children].map((item) => item.dataset.id);
    fill(announcer, t("movedTo", { place: agentIds.indexOf(moved.dataset.id) + 1, count: agentIds.length }));
    unsaved += 1;
    saving = saving
      .then(() => change("PUT", "/pins", { agentIds }))
      .catch((error) => {
        toast(error.message, "error");
        show();
      })
      .finally(() => {
        unsaved -= 1;
      });
  });

  const dialog = openDialog(".drawer", t("pinnedAgents"), list, empty, announcer);
  dialog.querySelector("h2").append(count);
  const closing = new AbortController();
  dialog.addEventListener("close", () => closing.abort());
  // The echo of a move must not rebuild the rows under the owner's hand.
  on("library", () => unsaved > 0 || show(), closing.signal);
  show();
  refreshQuietly();
}
