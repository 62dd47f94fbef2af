// The browser's storage holds copies and conveniences, so a full or forbidden one breaks nothing.

export function readText(key, area = "localStorage") {
  try {
    return window[area].getItem(key) ?? "";
  } catch {
    return "";
  }
}

/** Returns whether it was stored. */
export function writeText(key, text, area = "localStorage") {
  try {
    if (text) window[area].setItem(key, text);
    else window[area].removeItem(key);
    return true;
  } catch (error) {
    console.warn(`${key} was not saved in this browser`, error);
    return false;
  }
}

/** The objects in a stored JSON array. */
export function readList(key) {
  try {
    return JSON.parse(readText(key)).filter((item) => item && typeof item === "object");
  } catch {
    return [];
  }
}

export const writeList = (key, list) => writeText(key, JSON.stringify(list));

/** For this tab, whatever other tabs do, and for tabs opened later. */
export function remember(key, text) {
  writeText(key, text, "sessionStorage");
  writeText(key, text);
}

export const recall = (key) => readText(key, "sessionStorage") || readText(key);
