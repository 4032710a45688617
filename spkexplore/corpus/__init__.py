"""Recordings and their roles: background, enrolment and test."""
