// Offers this browser's time zone when the gateway's clock reads otherwise.
import { api } from "./api.js";
import { button, h, t } from "./dom.js";
import { readText, writeText } from "./storage.js";

const DECLINED_KEY = "declined-zone";

export async function offerZone(before, command) {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const gateway = await api("GET", "/zone").catch(() => null);
  if (!own || !gateway || gateway.minutesEast === -new Date().getTimezoneOffset()) return;
  if (readText(DECLINED_KEY) === own) return;
  const answer = (label, action) =>
    button(label, () => {
      offer.remove();
      action();
    });
  const offer = h(
    "p.zone-offer",
    { role: "status" },
    t("zoneDiffers", { zone: gateway.name }),
    answer(t("useZone", { zone: own }), () => command(`/timezone ${own}`)),
    answer(t("keepZone"), () => writeText(DECLINED_KEY, own)),
  );
  before.before(offer);
}
