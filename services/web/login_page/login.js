const form = document.querySelector("form");
const problem = form.querySelector("[role=alert]");

async function signIn(credentials) {
  try {
    const response = await fetch("/api/login", { method: "POST", body: JSON.stringify(credentials) });
    const { key, error } = await response.json();
    if (key) {
      // The page takes its key from the address. A shared agent's link may follow it.
      history.replaceState(null, "", `/#key=${key}${location.hash}`);
      location.reload();
    } else problem.textContent = error;
  } catch {
    problem.textContent = form.dataset.offline;
  }
}

// The code is in the fragment, which a messenger that previews the link never sends.
function useCode() {
  const given = new URLSearchParams(location.hash.slice(1));
  const code = given.get("code");
  if (!code) return;
  history.replaceState(null, "", given.get("view") === "tasks" ? "/#view=tasks" : "/");
  signIn({ code });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = form.querySelector("input").value.trim();
  const [, kind, value] = typed.match(/[?#](token|code)=([^\s&]+)\S*$/) ?? [];
  signIn(kind ? { [kind]: decodeURIComponent(value) } : { token: typed });
});
addEventListener("hashchange", useCode);
// A link with the right token never gets here. Trying it gives the reason.
const token = new URLSearchParams(location.search).get("token");
if (token) signIn({ token });
// A key here came with a cookie that the browser refused.
history.replaceState(null, "", `/${location.hash.replace(/^#key=\w+/, "")}`);
useCode();
