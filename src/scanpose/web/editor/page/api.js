// Requests to the server. A refusal becomes an error with the server's own sentence.

export const site = {};

export async function request(method, path, body, headers = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`api/${path}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...(site.key && { "X-Site": site.key }), ...headers },
  }).catch(() => {
    throw new Error("scanpose is not running. Start it again with 'scanpose label', and keep this page open.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), { status: response.status });
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
