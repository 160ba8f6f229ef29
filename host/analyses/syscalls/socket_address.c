#include "host/analyses/syscalls/socket_address.h"

#include <arpa/inet.h>
#include <inttypes.h>

/* A port is big-endian on every target. */
static void add_internet(struct buffer *out, struct cursor *rest, int family)
{
	bool is_v6 = family == AF_INET6;
	struct bytes port = cursor_bytes(rest, sizeof(uint16_t));
	char text[INET6_ADDRSTRLEN];

	cursor_bytes(rest, is_v6 ? sizeof(uint32_t) : 0);
	struct bytes host =
		cursor_bytes(rest, is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr));

	if (!rest->overrun && inet_ntop(family, host.data, text, sizeof(text)))
		buffer_printf(out, is_v6 ? "[%s]:%u" : "%s:%u", text, load_u16(port.data, true));
}

static void add_unix(struct buffer *out, struct bytes name)
{
	if (name.size && !name.data[0]) {
		buffer_add_char(out, '@');
		buffer_add(out, name.data + 1, name.size - 1);
	} else if (name.size) {
		buffer_add(out, name.data, strnlen((const char *)name.data, name.size));
	}
}

/* Two numbers after two bytes of padding, as netlink and vsock have. */
static void add_numbers(struct buffer *out, struct cursor *rest, const char *first,
			const char *second)
{
	cursor_u16(rest);
	uint32_t one = cursor_u32(rest), other = cursor_u32(rest);

	if (!rest->overrun)
		buffer_printf(out, "%s=%" PRIu32 " %s=%" PRIu32, first, one, second, other);
}

unsigned socket_address_describe(struct buffer *out, struct bytes address, bool big_endian)
{
	struct cursor rest = cursor_over(address, big_endian);
	int family = cursor_u16(&rest);

	if (family == AF_INET || family == AF_INET6)
		add_internet(out, &rest, family);
	else if (family == AF_UNIX)
		add_unix(out, cursor_bytes(&rest, cursor_left(&rest)));
	else if (family == AF_NETLINK)
		add_numbers(out, &rest, "pid", "groups");
	else if (family == AF_VSOCK)
		add_numbers(out, &rest, "port", "cid");
	return (unsigned)family;
}
