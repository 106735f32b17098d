# Writes NAME_walker.c, which holds the bytes of NAME.bpf.o as a struct walker_object.
file(READ ${NAME}.bpf.o hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
file(WRITE ${NAME}_walker.c "#include \"runtime/walker_object.h\"
static const char bytes[] __attribute__((aligned(8))) = \"${bytes}\";
const struct walker_object ${NAME}_walker = {bytes, sizeof(bytes) - 1};
")
