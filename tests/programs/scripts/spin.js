"use strict";

function relax(start) {
    let value = start;
    for (let i = 0; i < 10000000; i++) {
        value = value * 0.999 + i % 7;
    }
    return value;
}

for (const end = Date.now() + 2000; Date.now() < end;) {
    relax(1);
}
