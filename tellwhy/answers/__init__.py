"""The answers of people and teachers: which row each is for, which stand, and which are a test."""
