#include "host/views/table.h"
#include "tests/unit/unit.h"

static const struct column columns[] = {
	{"NAME", .width = 6, .left = true, .gap = 1},
	{"TIME", .width = 8, .gap = 2},
	{.width = 5, .left = true},
};

TEST(cells_line_up_under_their_headings)
{
	AUTO(buffer_free) struct buffer out = {0};
	struct table table = TABLE(&out, columns, 2);

	table_print_headings(&table, false, STYLE_BOLD);
	table_text(&table, "é\n");
	table_duration(&table, 1200 * MILLISECOND);
	table_text(&table, "x");
	table_end_row(&table);
	table_text(&table, "far too long");
	table_percent(&table, 1, 8);
	table_end_row(&table);
	table_omit(&table);
	table_count(&table, 7);
	table_end_row(&table);
	CU_ASSERT_STRING_EQUAL(buffer_text(&out), "  NAME       TIME\n"
						  "  é\\n     1.20 s   x\n"
						  "  far too long    12.5%\n"
						  "         7\n");
}
