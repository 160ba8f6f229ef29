#include "agent/failure.h"

#include "common/util.h"

bool refuse(tw_Failure *failure, tw_Failure_Kind kind, const char *subject)
{
	failure->kind = kind;
	failure->error = errno;
	COPY_TEXT(failure->subject, subject);
	return false;
}

bool refuse_not_built_in(tw_Failure *failure, const char *symbol)
{
	errno = 0;
	return refuse(failure, tw_Failure_Kind_NOT_BUILT_IN, symbol);
}
