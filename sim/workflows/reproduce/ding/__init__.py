"""Ding, Pan, Hu and Liu (2025): confidence in oneself and in an AI."""
