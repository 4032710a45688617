"""Headings that state a result, as functions of that result. There is one module per lesson.

A heading calls one EER lower than another only if a paired bootstrap over speakers supports it.
"""
