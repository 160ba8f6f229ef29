/* The plain data of an annotated function: its instructions and source lines, with their costs. */
#pragma once

#include "host/analyses/annotate/hits.h"
#include "host/images/code/listing.h"
#include "host/images/find/source_files.h"

/* A source line of the function, or of one that is inlined at `caller`. */
struct annotated_line {
	const struct annotated_line *caller;
	unsigned index;			  /* in the annotation's lines */
	unsigned depth;			  /* of inlining */
	const char *function, *file;	  /* either may be NULL */
	unsigned line;			  /* 0: not known */
	const struct source_file *source; /* NULL without a file */
	struct cost cost;		  /* with that of what is inlined here */
};

struct annotated_instruction {
	struct listed_instruction code; /* without the code's file, only its address */
	const char *target_function;	/* NULL unless it jumps into a known one */
	uint64_t target_offset;
	bool jumps_within; /* its target is among the annotation's instructions */
	bool is_target;	   /* of such a jump */
	const struct annotated_line *line;
	struct cost cost;
};

/* One stretch of code, under one measure. */
struct annotation {
	const struct measure *measure;
	const struct label *label; /* of the function that was asked for */
	const char *inlined_in;	   /* NULL, or the function of which only that part is listed */
	struct image *image;	   /* NULL if no file describes the code */
	bool has_code;		   /* else only the addresses that were sampled are listed */
	struct cost cost;
	VECTOR(struct annotated_instruction) instructions; /* by address */
	VECTOR(struct annotated_line *) lines; /* in source order, each after its caller */
	struct arena arena;
};
