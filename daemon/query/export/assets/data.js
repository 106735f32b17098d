// Reads the data that web_data.c embeds.

/**
 * Each column is its length and then its values, all as varints.
 * @param {Embedded} embedded
 * @returns {Promise<Columns>}
 */
async function unpackColumns({ columns: names, packed }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);

  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const sent = writer.write(deflated).then(() => writer.close());
  const [buffer] = await Promise.all([new Response(inflater.readable).arrayBuffer(), sent]);
  const bytes = new Uint8Array(buffer);

  let at = 0;
  const next = () => {
    // Shifts would stop at 32 bits.
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  /** @type {Columns} */
  const columns = {};
  for (const name of names) {
    const column = (columns[name] = new Float64Array(next()));
    for (let i = 0; i < column.length; i++) column[i] = next();
  }
  return columns;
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
