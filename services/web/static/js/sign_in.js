// The key that goes with the cookie. Unlike the cookie, it reaches no other port of this host.
import { recall, remember } from "./storage.js";

const KEY = "gateway-key";
const [, given, rest] = location.hash.match(/^#key=(\w+)(.*)/) ?? [];
if (given) {
  remember(KEY, given);
  history.replaceState(null, "", `/${rest}`);
}

export const keyHeader = () => ({ "X-Gateway-Key": recall(KEY) });
export const signInAgain = () => location.replace(`/login${location.hash}`);
