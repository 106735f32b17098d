#include "elf/file/elf_file.h"

#include <elfutils/libdwelf.h>
#include <jansson.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

#include "elf/file/segments.h"

#define MAX_MINI_DEBUG_BYTES (256u << 20)
/* ELFCOMPRESS_ZSTD, which glibc has from 2.37. */
#define COMPRESSED_BY_ZSTD 2
/* The highest ratio that zstd can reach, since its smallest block has four bytes. A section that
 * claims a higher ratio is damaged. */
#define MAX_ZSTD_RATIO (ZSTD_BLOCKSIZE_MAX / 4)

static Elf *only_elf(Elf *elf)
{
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *elf_file_open(int fd)
{
	elf_version(EV_CURRENT);
	return only_elf(elf_begin(fd, ELF_C_READ_MMAP, NULL));
}

Elf *elf_file_open_memory(void *data, size_t size)
{
	elf_version(EV_CURRENT);
	return only_elf(elf_memory(data, size));
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = segments_section(elf, name, &header);
	return section && header.sh_size > 0 ? section : NULL;
}

static struct cursor section_cursor(Elf *elf, const char *name)
{
	Elf_Data *data = elf_rawdata(elf_file_section(elf, name), NULL);
	return data && data->d_buf ? cursor_make(data->d_buf, data->d_size) : cursor_make(NULL, 0);
}

Elf_Data *elf_file_data_at(Elf *elf, uint64_t address, size_t size, Elf_Type type)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t skip = address - segment.p_vaddr;
		if (segment.p_type != PT_LOAD || address < segment.p_vaddr ||
		    skip >= segment.p_filesz)
			continue;
		return elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + skip),
					    MIN(size, segment.p_filesz - skip), type);
	}
	return NULL;
}

void elf_file_segments(Elf *elf, struct symbols_head *head)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && head->n_segments < SYMBOLS_MAX_SEGMENTS)
			head->segments[head->n_segments++] = (struct symbols_segment){
				.offset = segment.p_offset,
				.size = segment.p_filesz,
				.address = segment.p_vaddr,
			};
}

static void format_build_id(const uint8_t *bytes, ssize_t size, char *ret)
{
	if (size > SYMBOLS_MAX_BUILD_ID_BYTES)
		return;
	for (ssize_t i = 0; i < size; i++)
		snprintf(ret + 2 * i, 3, "%02x", bytes[i]);
}

static bool has_debug_section(Elf *elf, const char *suffix)
{
	g_autofree char *plain = g_strconcat(".debug_", suffix, NULL);
	g_autofree char *compressed = g_strconcat(".zdebug_", suffix, NULL);
	return elf_file_section(elf, plain) || elf_file_section(elf, compressed);
}

void elf_file_links(Elf *elf, struct symbols_links *ret)
{
	*ret = (struct symbols_links){
		.has_dwarf = has_debug_section(elf, "info"),
		.has_debug_frame = has_debug_section(elf, "frame"),
	};
	const void *build_id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
	format_build_id(build_id, size, ret->build_id);

	const char *link = dwelf_elf_gnu_debuglink(elf, &ret->debuglink_crc);
	if (link && !strchr(link, '/'))
		g_strlcpy(ret->debuglink, link, sizeof(ret->debuglink));

	/* The link is parsed here because libdw reads it only after decompressing all the DWARF. */
	struct cursor alt = section_cursor(elf, ".gnu_debugaltlink");
	g_strlcpy(ret->alt_path, cursor_string(&alt), sizeof(ret->alt_path));
	format_build_id(alt.at, (ssize_t)cursor_left(&alt), ret->alt_build_id);
}

char *elf_file_package(Elf *elf)
{
	Elf_Data *data = elf_getdata(elf_file_section(elf, ".note.package"), NULL);
	GElf_Nhdr note;
	size_t name_at, text_at;
	if (!data || !data->d_buf || gelf_getnote(data, 0, &note, &name_at, &text_at) == 0)
		return NULL;
	const char *text = (const char *)data->d_buf + text_at;
	json_t *json = json_loadb(text, strnlen(text, note.n_descsz), 0, NULL);
	static const struct {
		const char *type, *suffix;
	} systems[] = {{"deb", ""}, {"rpm", "-debuginfo"}, {"apk", "-dbg"}};
	const char *type = json_string_value(json_object_get(json, "type"));
	const char *name = json_string_value(json_object_get(json, "name"));
	char *package = NULL;
	for (size_t i = 0; name && i < G_N_ELEMENTS(systems); i++)
		if (g_strcmp0(type, systems[i].type) == 0)
			package = g_strdup_printf("%.*s%s", NAME_MAX, name, systems[i].suffix);
	json_decref(json);
	return package;
}

GByteArray *elf_file_mini_debug(Elf *elf)
{
	struct cursor packed = section_cursor(elf, ".gnu_debugdata");
	lzma_stream stream = {.next_in = packed.at, .avail_in = cursor_left(&packed)};
	if (!stream.avail_in || lzma_stream_decoder(&stream, MAX_MINI_DEBUG_BYTES, 0) != LZMA_OK)
		return NULL;

	g_autoptr(GByteArray) plain = g_byte_array_new();
	lzma_ret r = LZMA_OK;
	for (unsigned room = 1 << 16; r == LZMA_OK && room <= MAX_MINI_DEBUG_BYTES; room *= 2) {
		g_byte_array_set_size(plain, room);
		stream.next_out = plain->data + stream.total_out;
		stream.avail_out = room - stream.total_out;
		r = lzma_code(&stream, LZMA_FINISH);
	}
	g_byte_array_set_size(plain, (unsigned)stream.total_out);
	lzma_end(&stream);
	return r == LZMA_STREAM_END ? g_steal_pointer(&plain) : NULL;
}

bool elf_file_replace_section(Elf_Scn *section, const void *bytes, size_t size)
{
	/* libelf has a raw and a translated view of a section. Which of them libdw reads depends on
	 * its version, so both are replaced. */
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	if (!data || !raw)
		return false;
	raw->d_buf = data->d_buf = (void *)bytes;
	raw->d_size = data->d_size = size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	return true;
}

struct cursor elf_file_inflated(Elf_Scn *section)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return cursor_make(NULL, 0);
	const Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? cursor_make(data->d_buf, data->d_size) : cursor_make(NULL, 0);
}

static void *inflate_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr compression;
	if (!gelf_getchdr(section, &compression) || compression.ch_type != COMPRESSED_BY_ZSTD)
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !elf_rawdata(section, NULL))
		return NULL;
	size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT), size = compression.ch_size;
	g_autofree void *plain = size / MAX_ZSTD_RATIO < data->d_size ? g_try_malloc(size) : NULL;
	if (!plain ||
	    ZSTD_decompress(plain, size, (char *)data->d_buf + skip, data->d_size - skip) != size)
		return NULL;
	header->sh_flags &= ~SHF_COMPRESSED;
	if (!gelf_update_shdr(section, header) || !elf_file_replace_section(section, plain, size))
		return NULL;
	return g_steal_pointer(&plain);
}

GPtrArray *elf_file_inflate_zstd(Elf *elf, const char *prefix)
{
	GPtrArray *contents = g_ptr_array_new_with_free_func(g_free);
	size_t names;
	if (elf_getshdrstrndx(elf, &names) < 0)
		return contents;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		if (name && g_str_has_prefix(name, prefix))
			g_ptr_array_add(contents, inflate_section(elf, section, &header));
	}
	return contents;
}
