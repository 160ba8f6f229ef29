#include "common/key.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>

#include "common/entropy.h"
#include "common/util.h"

static const char digits[] = "0123456789abcdef";

/* Mbed TLS's handshake goes about 5 KiB deep, and the dynamic linker saves registers below it. */
#define STACK_TO_WIPE (16 * KIB)

/* Inlined, it would clear its caller's frame and not the dead ones below. */
__attribute__((noinline)) void key_wipe_stack(void)
{
	char dead_frames[STACK_TO_WIPE];

	explicit_bzero(dead_frames, sizeof(dead_frames));
}

bool key_generate(struct key *key, struct error *error)
{
	if (!entropy_await())
		return fail(
			error,
			"cannot make a key, since the kernel has no entropy yet; run `tracewire keygen FILE` on another machine, and give that as --key-file");
	return getrandom(key->bytes, KEY_SIZE, 0) == KEY_SIZE ||
	       fail_errno(error, "cannot get random bytes for a key");
}

static bool parse_digits(struct key *key, const char *text, struct error *error)
{
	static const char advice[] = "a key is 64 hex digits, as `tracewire keygen FILE` writes";
	size_t count = 0;

	if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
		return fail(error, "the key is in UTF-16; save it as plain text");
	text += byte_order_mark_size(text);
	for (const char *at = text; *at; at++) {
		const char *digit = strchr(digits, tolower((unsigned char)*at));

		if (isspace((unsigned char)*at))
			continue;
		if (!digit)
			return fail(error, "character %td is not a hex digit; %s", at - text + 1,
				    advice);
		if (count < 2 * sizeof(key->bytes)) {
			uint8_t *byte = &key->bytes[count / 2];

			*byte = (uint8_t)((count % 2 ? *byte << 4 : 0) | (digit - digits));
		}
		count++;
	}
	return count == 2 * sizeof(key->bytes) ||
	       fail(error, "found %zu digits; %s", count, advice);
}

bool key_parse(struct key *key, const char *text, struct error *error)
{
	bool parsed = parse_digits(key, text, error);

	if (!parsed)
		explicit_bzero(key, sizeof(*key));
	key_wipe_stack();
	return parsed;
}

static bool read_text(const char *path, char *text, size_t room, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, text + size, room - 1 - size)) > 0)
		size += (size_t)got;
	text[size] = '\0';
	return got == 0 || fail_errno(error, "cannot read the key file %s", path);
}

bool key_load(struct key *key, const char *path, struct error *error)
{
	char text[1024] = "";
	bool loaded = read_text(path, text, sizeof(text), error) &&
		      (key_parse(key, text, error) || fail_within(error, "key file %s", path));

	explicit_bzero(text, sizeof(text));
	return loaded;
}

void key_format(const struct key *key, char text[KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < KEY_SIZE; i++) {
		text[2 * i] = digits[key->bytes[i] >> 4];
		text[2 * i + 1] = digits[key->bytes[i] & 15];
	}
	text[KEY_TEXT_SIZE - 1] = '\0';
}
