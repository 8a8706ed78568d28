// Numbers and times, as the page writes them.

export const NONE = "–";

export const whole = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (value) => (value == null ? NONE : `${(100 * value).toFixed(1)}%`);
export const decimal = (value) => (value == null ? NONE : value.toFixed(2));
export const metres = (value) => `${value.toFixed(value < 10 ? 2 : 0)}\u00a0m`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const listed = (...parts) => parts.filter(Boolean).join(" · ");

// A number and its unit are joined by a space at which no line breaks.
export function duration(seconds) {
  if (seconds < 100) return `${Math.max(0, Math.floor(seconds))}\u00a0s`;
  if (seconds < 6000) return `${Math.floor(seconds / 60)}\u00a0min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)}\u00a0h`;
  return `${whole(Math.floor(seconds / 86400))}\u00a0days`;
}

export const ago = (time, now) => `${duration(now - time)}\u00a0ago`;

export const moment = (time) =>
  new Date(1000 * time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });

// What the newest bag or label was, and when. The worker may not have seen one yet.
export function newest(noun, time, total, now) {
  if (!total) return `no ${noun} yet`;
  return time == null ? `no ${noun} since the restore` : `newest ${noun} ${ago(time, now)}`;
}
