// The gateway's calls. The token lives only here: a browser writes its storage to
// disk, and brings even sessionStorage back when a closed tab is reopened.

let token = "";

export function setToken(value) {
  token = value.trim();
}

// tokenFromAddress takes the token out of the address bar, and returns it.
export function tokenFromAddress() {
  // A token may hold a plus, which here is no space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (location.hash) history.replaceState(null, "", location.pathname);
  return given;
}

// A Failure's kind is the gateway's name for an error, or "Unreachable".
export class Failure extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

// call gets a path, or posts a body to it. Once signal is aborted, it only throws.
export async function call(path, signal, body) {
  if (!/^[!-~]+$/.test(token)) throw new Failure("AuthorizationError", "a token is printable ASCII");
  let response, answer;
  try {
    response = await fetch(`sotto/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "X-Chroma-Token": token, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      redirect: "error",
      signal,
    });
    answer = await response.json();
  } catch {
    throw new Failure("Unreachable", "Is sotto gateway still running at this address?");
  }
  signal.throwIfAborted();
  if (!response.ok) throw new Failure(answer.error, answer.message ?? `status ${response.status}`);
  return answer;
}

const maxPictureMiB = 32;

// readPicture returns a file in base64.
export async function readPicture(file) {
  if (file.size === 0) throw new Failure("InvalidArgumentError", "the file is empty");
  if (file.size > maxPictureMiB << 20) {
    throw new Failure("InvalidArgumentError", `the picture is over the limit of ${maxPictureMiB} MiB: scale it down`);
  }
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(file);
  });
  if (reader.error) throw new Failure("InvalidArgumentError", `the file cannot be read: ${reader.error.message}`);
  return reader.result.slice(reader.result.lastIndexOf(",") + 1);
}
