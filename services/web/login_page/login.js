const form = document.querySelector("form");
const problem = form.querySelector("[role=alert]");

async function signIn(credentials) {
  try {
    const response = await fetch("/api/login", { method: "POST", body: JSON.stringify(credentials) });
    if (response.ok) location.reload();
    else problem.textContent = (await response.json()).error;
  } catch {
    problem.textContent = form.dataset.offline;
  }
}

// The code is in the fragment, which a messenger that previews the link never sends.
function useCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", "/");
  signIn({ code });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = form.querySelector("input").value.trim();
  const [, kind, value] = typed.match(/[?#](token|code)=(\S+)$/) ?? [];
  signIn(kind ? { [kind]: decodeURIComponent(value) } : { token: typed });
});
addEventListener("hashchange", useCode);
if (location.search) history.replaceState(null, "", `/${location.hash}`);
useCode();
