/** What sessionlog and the baseline have in common: the body of an append, and the shape of a page. */
export function appendBody(texts, extra = '') {
  return `{"events":[${texts.map((data) => `{"type":"delta","data":${data}}`)}]${extra}}`;
}

export async function readAll(system, client, session) {
  const found = [];
  for (let page = { next_cursor: '', has_more: true }; page.has_more;) {
    page = JSON.parse((await client.send(system.page(session, page.next_cursor, 500))).body());
    for (const { data } of page.events) found.push(data);
  }
  return found;
}
