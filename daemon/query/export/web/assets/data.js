// Reads the data that web_data.c embeds.

const ARRAY_OF_WIDTH = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: Float64Array };

/**
 * @param {Embedded} embedded
 * @returns {Promise<Columns>}
 */
async function unpackColumns({ columns, packed }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);

  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const sent = writer.write(deflated).then(() => writer.close());
  const [buffer] = await Promise.all([new Response(inflater.readable).arrayBuffer(), sent]);
  return Object.fromEntries(
    columns.map(([name, width, at, n]) => [name, new ARRAY_OF_WIDTH[width](buffer, at, n)]),
  );
}

async function loadData() {
  const embedded = /** @type {Embedded} */ (JSON.parse(byId("data").textContent ?? ""));
  const columns = await unpackColumns(embedded);
  const functions = embedded.functions.map(([label, kind, shade, place]) => ({
    label,
    kind,
    shade,
    place,
  }));
  return { embedded, columns, tree: new CallTree(functions, columns.depth, columns.function) };
}
