const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export function isSessionId(text: string): boolean {
  return UUID.test(text);
}

/** In Node the `crypto` global takes 3 ms to load, so start-up calls `randomUUID` of node:crypto instead. */
export function newSessionId(): string {
  return crypto.randomUUID();
}

/** Whether this is a part of an id, long enough not to be a word. */
export function mayStartId(text: string): boolean {
  return text.length < 36 && /^(?:[0-9a-f]{8}(?:-[0-9a-f-]*)?|(?=.*\d)[0-9a-f]{4,7})$/i.test(text);
}
