// localStorage holds copies and conveniences, so a full or forbidden one breaks nothing.

export function readText(key) {
  try {
    return localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

export function writeText(key, text) {
  try {
    if (text) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  } catch (error) {
    console.warn(`${key} was not saved in this browser`, error);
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

export function storedKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}
