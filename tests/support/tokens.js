// Tokens come from jose, never from tickfan.
import { SignJWT } from 'jose';

export const SECRET = 'a-secret-for-tests-0123456789abcdef';

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

/** Lasts an hour, and is signed with SECRET, unless told otherwise. */
export function signToken(claims, { key = Buffer.from(SECRET), ...header } = {}) {
  return new SignJWT({ exp: inSeconds(3600), ...claims }).setProtectedHeader({ alg: 'HS256', ...header }).sign(key);
}
