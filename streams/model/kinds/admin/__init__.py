"""Namespace, PriorityClass and PodDisruptionBudget: the rules that an administrator sets for pods."""
