"""`simpletag publish`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", help="a model's folder or Hub name")
    parser.add_argument("repository", metavar="org/name", help="where it goes on the Hub")
    parser.add_argument("--public", action="store_true", help="allow a public repository")
    parser.add_argument("--space", action="store_true", help="upload the demo with it, as a Space")


def run(arguments: argparse.Namespace) -> None:
    """Upload, and print the address."""
    from ..inference.model_files import model_folder
    from ..model_cards.publishing import publish_model, publish_space

    publish = publish_space if arguments.space else publish_model
    print(publish(model_folder(arguments.model), arguments.repository, public=arguments.public))
