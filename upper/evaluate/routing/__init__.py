"""Which of several skills a request reaches."""
