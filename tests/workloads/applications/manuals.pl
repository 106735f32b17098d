# Formats the manuals of Perl's own modules, again and again, until its parent has gone.
use strict;
use warnings;
use Pod::Man;
use Pod::Text;

my @manuals = @INC{qw(Pod/Man.pm Pod/Text.pm warnings.pm Carp.pm)};
for (my $parent = getppid; getppid == $parent;) {
    for my $parser (map { $_->new } qw(Pod::Man Pod::Text)) {
        $parser->output_string(\my $text);
        $parser->parse_file($manuals[rand @manuals]);
    }
}
