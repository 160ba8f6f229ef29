// Calls whose callers are known: level_N is only ever called by level_N-1. Argument: rounds.
"use strict";

function level_4(number) {
  let hash = number;
  for (let i = 0; i < 20; i++) hash = (hash * 31 + i) | 0;
  return hash;
}

function level_3(number) {
  return level_4(number) ^ level_4(number + 1);
}

function level_2(left, right) {
  return level_3(left) - level_3(right);
}

function level_1(numbers) {
  return numbers.slice().sort(level_2)[0];
}

function level_0(rounds) {
  const numbers = Array.from({ length: 200 }, (_, index) => index);
  let total = 0;
  for (let i = 0; i < rounds; i++) total += level_1(numbers);
  return total;
}

level_0(Number(process.argv[2]));
