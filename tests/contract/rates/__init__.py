"""A third problem in one folder, which shows that the interface has room for one.

It has two sources, policies and their regions. Its target is two columns, the claims and the years
that they were counted over. Its metric weighs a row by its years.
"""
