"use strict";
/* Asks the server. */

/** @typedef {Record<string, string>} Query an empty value is as none */

/** The server's folder, under whatever path a proxy has put it. */
const SITE_URL = new URL(".", /** @type {HTMLScriptElement} */ (document.currentScript).src);

/** Why a page cannot be drawn. */
class Failure extends Error {
    /** @param {number} status HTTP's, or 0 if there was no answer @param {string} cause */
    constructor(status, cause) {
        super(cause);
        this.status = status;
    }
}

/** @param {string} path @param {Query} [query] */
function siteUrl(path, query = {}) {
    const url = new URL(path, SITE_URL);
    url.search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
    return url.href;
}

/** Throws a Failure unless the answer is good.
 * @param {string} route @param {Query} query @param {RequestInit} options
 * @returns {Promise<Json>} */
async function askServer(route, query, options) {
    const response = await fetch(siteUrl(`api/v1/${route}`, query), options).catch(() => {
        throw new Failure(0, "the server or the network is down, or your login has run out");
    });
    const body = await response.json().catch(() => null);
    if (response.ok && isObject(body))
        return body;
    throw new Failure(response.ok ? 0 : response.status, textOf(memberOf(body, "error")) ||
        `the answer, with status ${response.status}, is not jobprof's; it may be a proxy's`);
}
