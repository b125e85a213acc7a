"""Trains and evaluates the models that analyse articles: names, topics, noun forms and the person selector."""
