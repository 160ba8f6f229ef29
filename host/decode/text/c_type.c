#include "host/decode/text/c_type.h"

enum {
	LONG_SIZED = 0
};

static const struct known_typedef {
	const char *name;
	uint8_t size;
	bool is_signed;
} typedefs[] = {
	{"u8", 1, false},
	{"u16", 2, false},
	{"u32", 4, false},
	{"u64", 8, false},
	{"s8", 1, true},
	{"s16", 2, true},
	{"s32", 4, true},
	{"s64", 8, true},
	{"uint8_t", 1, false},
	{"uint16_t", 2, false},
	{"uint32_t", 4, false},
	{"uint64_t", 8, false},
	{"int8_t", 1, true},
	{"int16_t", 2, true},
	{"int32_t", 4, true},
	{"int64_t", 8, true},
	{"be16", 2, false},
	{"be32", 4, false},
	{"be64", 8, false},
	{"le16", 2, false},
	{"le32", 4, false},
	{"le64", 8, false},
	{"uint", 4, false},
	{"gfp_t", 4, false},
	{"dev_t", 4, false},
	{"pid_t", 4, true},
	{"fmode_t", 4, false},
	{"umode_t", 2, false},
	{"loff_t", 8, true},
	{"ktime_t", 8, true},
	{"blk_opf_t", 4, false},
	{"kernel_rwf_t", 4, true},
	{"isolate_mode_t", 4, false},
	{"size_t", LONG_SIZED, false},
	{"ssize_t", LONG_SIZED, true},
	{"ulong", LONG_SIZED, false},
	{"uintptr_t", LONG_SIZED, false},
	{"cpumask_t", LONG_SIZED, false},
};

static const char *const qualifiers[] = {"const", "volatile", "static", "__data_loc", "__rel_loc"};
static const char *const keywords[] = {"unsigned", "signed", "int",   "long",	"char",	 "short",
				       "void",	   "bool",   "_Bool", "struct", "union", "enum"};

static bool is_one_of(const struct lexer *lexer, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (lexer_is(lexer, words[i]))
			return true;
	return false;
}

static const struct known_typedef *find_typedef(struct lexer name)
{
	if (name.length > 2 && starts_with(name.text, "__")) {
		name.text += 2;
		name.length -= 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(typedefs); i++)
		if (lexer_is(&name, typedefs[i].name))
			return &typedefs[i];
	return NULL;
}

bool c_type_starts(const struct lexer *lexer)
{
	return lexer->kind == TOKEN_NAME &&
	       (is_one_of(lexer, keywords, ARRAY_SIZE(keywords)) ||
		is_one_of(lexer, qualifiers, ARRAY_SIZE(qualifiers)) || find_typedef(*lexer));
}

struct c_type c_pointer_to(const struct formats *formats, struct c_type pointee)
{
	return (struct c_type){.size = formats->long_size,
			       .is_pointer = true,
			       .pointee_size = pointee.size,
			       .pointee_signed = pointee.is_signed};
}

struct c_type c_promote(struct c_type type)
{
	return type.size < 4 ? C_INT : type;
}

struct c_type c_common(struct c_type left, struct c_type right)
{
	left = c_promote(left);
	right = c_promote(right);
	if (left.is_pointer || right.is_pointer)
		return left.is_pointer ? left : right;
	if (left.size != right.size)
		return left.size > right.size ? left : right;
	return c_integer(left.size, left.is_signed && right.is_signed);
}

static void skip_qualifiers(struct lexer *lexer)
{
	while (is_one_of(lexer, qualifiers, ARRAY_SIZE(qualifiers)))
		lexer_advance(lexer);
}

/* Any mix of "unsigned", "long", "int" and their kin. */
static struct c_type parse_integer(struct lexer *lexer, const struct formats *formats)
{
	bool is_signed = lexer_is(lexer, "char") ? formats->char_is_signed : true;
	unsigned size = 4, longs = 0;

	for (;; skip_qualifiers(lexer)) {
		if (lexer_accept(lexer, "unsigned"))
			is_signed = false;
		else if (lexer_accept(lexer, "signed"))
			is_signed = true;
		else if (lexer_accept(lexer, "char"))
			size = 1;
		else if (lexer_accept(lexer, "short"))
			size = 2;
		else if (lexer_accept(lexer, "long"))
			size = longs++ ? 8 : formats->long_size;
		else if (!lexer_accept(lexer, "int"))
			return c_integer(size, is_signed);
	}
}

static struct c_type parse_named(struct lexer *lexer, struct formats *formats, bool consult_btf,
				 bool is_struct)
{
	struct c_type type = {.is_struct = is_struct};

	if (lexer->kind != TOKEN_NAME)
		return type;
	const struct known_typedef *known = is_struct ? NULL : find_typedef(*lexer);
	AUTO_FREE char *name = duplicate(lexer->text, lexer->length);

	lexer_advance(lexer);
	if (known)
		return c_integer(known->size ?: formats->long_size, known->is_signed);
	if (consult_btf && is_struct)
		type.size = (uint32_t)kernel_types_struct_size(&formats->types, name);
	else if (consult_btf &&
		 !kernel_types_integer(&formats->types, name, &type.size, &type.is_signed))
		type.size = 0;
	return type;
}

static struct c_type parse_base(struct lexer *lexer, struct formats *formats, bool consult_btf)
{
	if (lexer_accept(lexer, "struct") || lexer_accept(lexer, "union"))
		return parse_named(lexer, formats, consult_btf, true);
	if (lexer_accept(lexer, "enum")) {
		lexer_advance(lexer);
		return c_integer(4, false);
	}
	if (lexer_accept(lexer, "bool") || lexer_accept(lexer, "_Bool"))
		return (struct c_type){.size = 1, .is_bool = true};
	if (lexer_accept(lexer, "void"))
		return c_integer(1, false);
	if (is_one_of(lexer, keywords, ARRAY_SIZE(keywords)))
		return parse_integer(lexer, formats);
	return parse_named(lexer, formats, consult_btf, false);
}

struct c_type c_type_parse(struct lexer *lexer, struct formats *formats, bool consult_btf)
{
	skip_qualifiers(lexer);
	struct c_type type = parse_base(lexer, formats, consult_btf);

	for (skip_qualifiers(lexer); lexer_accept(lexer, "*"); skip_qualifiers(lexer))
		type = c_pointer_to(formats, type);
	return type;
}
