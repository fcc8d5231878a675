"""`tellwhy monitor`: drift, new topics and the shares of the labels, for one batch."""
