#include "common/cpuset.h"
#include "common/frame.h"
#include "common/key.h"
#include "common/perf_flags.h"
#include "common/socket.h"
#include "common/util.h"
#include "tests/unit/unit.h"

#define DIGITS "00112233445566778899aabbccddeeff00112233445566778899aabbccddeef0"

TEST(a_cursor_reads_either_order_and_never_past_the_end)
{
	const uint8_t data[] = {1, 2, 3, 4, 5};
	struct cursor big = cursor_over((struct bytes){data, sizeof(data)}, true), little = big;

	little.big_endian = false;
	CU_ASSERT_EQUAL(cursor_u32(&big), 0x01020304);
	CU_ASSERT_EQUAL(cursor_u32(&little), 0x04030201);
	CU_ASSERT_FALSE(big.overrun);
	CU_ASSERT_EQUAL(cursor_u16(&big), 0);
	CU_ASSERT_TRUE(big.overrun);
	CU_ASSERT_EQUAL(cursor_array(&little, UINT64_C(1) << 61, 8).size, 0);
	CU_ASSERT_TRUE(little.overrun);
}

TEST(cpu_lists_survive_a_round_trip)
{
	unsigned seed = 1;

	for (int round = 0; round < 200; round++) {
		struct cpuset set = {0}, parsed;
		char list[2048];

		for (int i = rand_r(&seed) % 100; i > 0; i--)
			cpuset_add(&set, rand_r(&seed) % (round % 2 ? 70 : MAX_CPUS));
		CU_ASSERT_TRUE(cpuset_format(&set, list, sizeof(list)));
		CU_ASSERT_TRUE(cpuset_parse(&parsed, list));
		CU_ASSERT_EQUAL(memcmp(&set, &parsed, sizeof(set)), 0);
	}
}

TEST(cpu_lists_take_gaps_and_spaces_but_not_nonsense)
{
	static const char *const bad[] = {"3-1", "a",	 "1 2", "-1",
					  "1-",	 "8192", ",",	"99999999999999"};
	struct cpuset set;

	CU_ASSERT_TRUE(cpuset_parse(&set, " 0-11, 16 - 27\r\n"));
	CU_ASSERT_EQUAL(cpuset_count(&set), 24);
	CU_ASSERT_EQUAL(cpuset_limit(&set), 28);
	CU_ASSERT_EQUAL(cpuset_next(&set, 11), 16);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT_FALSE(cpuset_parse(&set, bad[i]));
}

TEST(a_key_is_the_same_however_it_was_saved)
{
	static const char *const forms[] = {
		DIGITS "\r\n", "\xef\xbb\xbf" DIGITS, "\n\n  " DIGITS "  \n\n",
		"00112233445566778899AABBCCDDEEFF\n00112233445566778899AABBCCDDEEF0"};
	char text[KEY_TEXT_SIZE];
	struct error error;
	struct key key;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		CU_ASSERT_TRUE(key_parse(&key, forms[i], &error));
		key_format(&key, text);
		CU_ASSERT_STRING_EQUAL(text, DIGITS);
	}
	CU_ASSERT_FALSE(key_parse(&key, DIGITS "0", &error));
	CU_ASSERT_PTR_NOT_NULL(strstr(error.text, "65 digits"));
	CU_ASSERT_FALSE(key_parse(&key, "0x" DIGITS, &error));
	CU_ASSERT_PTR_NOT_NULL(strstr(error.text, "character 2"));
}

TEST(addresses_have_a_default_port_and_brackets_for_ipv6)
{
	static const char *const bad[] = {
		"::1", "[::1", "board:", "board:65536", "board:-1", "[::1]x"};
	struct address address;
	struct error error;

	CU_ASSERT_TRUE(address_parse(&address, false, "board", &error));
	CU_ASSERT_EQUAL(address.port, DEFAULT_PORT);
	CU_ASSERT_TRUE(address_parse(&address, false, "[::1]:99", &error));
	CU_ASSERT_STRING_EQUAL(address.host, "::1");
	CU_ASSERT_EQUAL(address.port, 99);
	CU_ASSERT_FALSE(address_parse(&address, true, "board:1", &error));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT_FALSE(address_parse(&address, false, bad[i], &error));
}

TEST(a_frame_notices_any_changed_bit_and_any_cut)
{
	uint8_t wire[256];
	size_t size = message_write(wire + FRAME_HEADER_SIZE, 200, MESSAGE(mark, .time = 7),
				    (struct bytes){(const uint8_t *)"data", 4});
	struct frame frame = {.kind = FRAME_TIMED,
			      .key = true,
			      .target = 3,
			      .sequence = 9,
			      .payload = {wire + FRAME_HEADER_SIZE, size}},
		     read;
	tw_Message message;
	struct bytes data;

	frame_write_header(wire, &frame);
	size = frame_size(&frame);
	CU_ASSERT_EQUAL_FATAL(frame_read((struct bytes){wire, size}, &read), FRAME_OK);
	CU_ASSERT_TRUE(read.key && read.target == 3 && read.sequence == 9);
	struct cursor payload = cursor_over(read.payload, LITTLE_ENDIAN_ORDER);

	CU_ASSERT_TRUE(message_read(&payload, &message, &data));
	CU_ASSERT_TRUE(message.mark.time == 7 && data.size == 4 && data.data[3] == 'a');
	for (size_t bit = 0; bit < size * 8; bit++) {
		CU_ASSERT_EQUAL(frame_read((struct bytes){wire, bit / 8}, &read), FRAME_INCOMPLETE);
		wire[bit / 8] ^= 1 << bit % 8;
		CU_ASSERT_NOT_EQUAL(frame_read((struct bytes){wire, size}, &read), FRAME_OK);
		wire[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(both_codecs_give_the_payload_back_and_refuse_a_false_size)
{
	uint8_t plain[5000], packed[5000], back[5001];

	for (size_t i = 0; i < sizeof(plain); i++)
		plain[i] = (uint8_t)(i % 13);
	for (enum frame_codec codec = CODEC_LZ4; codec <= CODEC_ZSTD; codec++) {
		size_t size = frame_compress(codec, (struct bytes){plain, sizeof(plain)}, packed,
					     sizeof(packed));
		struct frame frame = {.codec = codec, .payload = {packed, size}};

		CU_ASSERT_TRUE(size > 0 && size < 200);
		CU_ASSERT_TRUE(frame_expand(&frame, back));
		CU_ASSERT_EQUAL(memcmp(plain, back, sizeof(plain)), 0);
		packed[0]++;
		CU_ASSERT_FALSE(frame_expand(&frame, back));
		packed[3] = 0x7f;
		CU_ASSERT_EQUAL(frame_plain_size(&frame), 0);
	}
}

TEST(attribute_flags_cross_byte_orders)
{
	uint64_t flags = ATTR_DISABLED | ATTR_SAMPLE_ID_ALL | UINT64_C(1) << ATTR_PRECISE_SHIFT;
	uint64_t big = perf_flags_mirror(flags, true);

	CU_ASSERT_EQUAL(big, UINT64_C(0x8000a00000000000));
	CU_ASSERT_EQUAL(perf_flags_mirror(big, false), flags);
}
