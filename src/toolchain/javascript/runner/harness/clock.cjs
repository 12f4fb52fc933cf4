// @ts-check
// Runs new tests on another day, so that one which depends on today's date fails now and not later.
"use strict";

const DAY = 24 * 60 * 60 * 1000;
const HOUR = DAY / 24;

/** @param {{ Date: DateConstructor }} global */
function shift(global) {
  const Real = global.Date;
  const now = Real.now;
  if ("isShifted" in now) return;
  const day = Math.floor(now() / DAY) + Number(process.env.GREENKEEP_DAYS_LATER);
  const offset = day * DAY + Number(process.env.GREENKEEP_HOUR) * HOUR - now();
  Real.now = Object.assign(() => now() + offset, { isShifted: true });
  global.Date = new Proxy(Real, {
    construct: (_, given, kind) => Reflect.construct(Real, given.length > 0 ? given : [now() + offset], kind),
    apply: () => new Real(now() + offset).toString(),
  });
}

module.exports = { shift };
