//! Modules, members and declarations.

use tatin_formats::tree::{NodeId, Span};

use super::super::kinds as node;
use super::super::token::TokenKind as T;
use super::{Nodes, Parsed, Parser};

impl T {
    fn is_modifier(self) -> bool {
        matches!(self, T::Public | T::Protected | T::Private | T::Internal)
            || matches!(self, T::Static | T::Final | T::Abstract | T::Readonly | T::Mutable | T::Immutable)
    }

    pub(super) fn starts_member(self) -> bool {
        self.is_modifier()
            || matches!(self, T::At | T::If | T::Let | T::Var | T::Def | T::Override | T::Undef | T::Macro)
            || matches!(
                self,
                T::Class | T::Struct | T::Interface | T::Protocol | T::Enum | T::Namespace | T::Typealias
            )
    }
}

/// What has been read of a declaration before its keyword.
struct Preamble {
    start: usize,
    keyword: usize,
    attributes: Nodes,
    modifiers: Nodes,
}

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self) -> NodeId {
        let imports = self.imports();
        let members = self.items(None, Self::member);
        let span = Span::new(1, 1, 1, 1).to(self.token(self.position).span());
        node::Module::build(&mut self.tree, span, &imports, &members)
    }

    fn imports(&mut self) -> Nodes {
        let mut imports = Nodes::new();
        while self.at(T::Import) {
            let line = self.token(self.position).line;
            match self.import() {
                Ok(import) => imports.push(import),
                Err(_) => {
                    while !self.at(T::End)
                        && self.token(self.position).line == line
                        && !self.eat(T::Semicolon)
                    {
                        self.advance();
                    }
                }
            }
        }
        imports
    }

    fn import(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let namespace = self.eat(T::Namespace);
        let mut path = self.name()?.to_owned();
        while self.eat(T::Dot) {
            path.extend([".", self.name()?]);
        }
        let alias = if namespace { None } else { self.after(T::As, Self::name)? };
        self.semicolon()?;
        let span = self.span_from(start);
        Ok(node::Import::build(&mut self.tree, span, &path, alias, namespace))
    }

    fn member(&mut self, members: &mut Nodes) -> Parsed<()> {
        // As in C++, a `;` may follow a declaration's closing brace.
        if self.at(T::Semicolon) && self.position > 0 && self.token(self.position - 1).kind == T::CloseBrace {
            return self.semicolon();
        }
        members.push(
            self.nested(|parser| if parser.at(T::If) { parser.static_if() } else { parser.declaration() })?,
        );
        Ok(())
    }

    fn group(&mut self) -> Parsed<Nodes> {
        let open = self.position;
        self.expect(T::OpenBrace)?;
        Ok(self.items(Some(open), Self::member))
    }

    fn static_if(&mut self) -> Parsed {
        let start = self.position;
        self.advance();
        let condition = self.expression()?;
        let lone_member = |parser: &mut Self| {
            let mut members = Nodes::new();
            parser.member(&mut members).map(|()| members)
        };
        let then = if self.eat(T::Colon) { lone_member(self)? } else { self.group()? };
        let otherwise =
            self.after(
                T::Else,
                |parser| if parser.at(T::OpenBrace) { parser.group() } else { lone_member(parser) },
            )?;
        let span = self.span_from(start);
        Ok(node::StaticIf::build(&mut self.tree, span, condition, &then, &otherwise.unwrap_or_default()))
    }

    fn preamble(&mut self, is_modifier: fn(T) -> bool) -> Parsed<Preamble> {
        let start = self.position;
        let attributes = self.attributes()?;
        let mut modifiers = Nodes::new();
        while is_modifier(self.peek()) {
            modifiers.push(self.modifier(self.position));
            self.advance();
        }
        Ok(Preamble { start, keyword: self.position, attributes, modifiers })
    }

    fn modifier(&mut self, index: usize) -> NodeId {
        let (span, name) = (self.token(index).span(), self.text_of(index));
        node::Modifier::build(&mut self.tree, span, name)
    }

    /// The header and the whole span of a declaration that has just ended, when its trailing comment is in reach.
    fn header(&mut self, preamble: &Preamble) -> (NodeId, Span) {
        let Preamble { start, keyword, .. } = *preamble;
        let leading = (start..=keyword).filter_map(|index| self.lexed.leading_docs.get(&index));
        let after = self.position..=self.position + usize::from(self.at(T::Comma));
        let trailing = after.filter_map(|index| self.lexed.trailing_docs.get(&index));
        let docs: Vec<&str> = leading.chain(trailing).map(String::as_str).collect();
        let doc = (!docs.is_empty()).then(|| docs.join("\n"));

        let is_named = self.token(keyword).kind != T::Name && self.token(keyword + 1).kind == T::Name;
        let name = self.token(keyword + usize::from(is_named)).span();
        let header = node::Header::build(
            &mut self.tree,
            name,
            doc.as_deref(),
            &preamble.attributes,
            &preamble.modifiers,
        );
        (header, self.span_from(start))
    }

    pub(super) fn declaration(&mut self) -> Parsed {
        let preamble = self.preamble(T::is_modifier)?;
        match self.peek() {
            T::OpenBrace if preamble.attributes.is_empty() && !preamble.modifiers.is_empty() => {
                let members = self.group()?;
                let span = self.span_from(preamble.start);
                Ok(node::ModifierGroup::build(&mut self.tree, span, &preamble.modifiers, &members))
            }
            T::Let | T::Var => {
                let (is_let, binders, value) = self.variable_parts()?;
                self.end()?;
                let (header, span) = self.header(&preamble);
                Ok(node::Variable::build(&mut self.tree, span, Some(header), is_let, &binders, value))
            }
            T::Def | T::Override | T::Undef => self.definition(preamble),
            T::Macro => self.function(&preamble),
            T::Class | T::Struct | T::Interface | T::Protocol => self.type_declaration(&preamble),
            T::Enum => self.enumeration(&preamble),
            T::Namespace => {
                let name = self.keyword_and_name()?;
                let (imports, members) = self.scope_body()?;
                let (header, span) = self.header(&preamble);
                Ok(node::Namespace::build(&mut self.tree, span, name, header, &imports, &members))
            }
            T::Typealias => {
                let name = self.keyword_and_name()?;
                self.expect(T::Colon)?;
                let ty = self.ty()?;
                self.semicolon()?;
                let (header, span) = self.header(&preamble);
                Ok(node::Alias::build(&mut self.tree, span, name, header, ty))
            }
            _ => Err(self.expected("a declaration")),
        }
    }

    fn keyword_and_name(&mut self) -> Parsed<&'a str> {
        self.advance();
        self.name()
    }

    fn definition(&mut self, mut preamble: Preamble) -> Parsed {
        if !self.at(T::Def) {
            preamble.modifiers.push(self.modifier(self.position));
        }
        let (name, parameters) = match (self.peek_second(), self.token(self.position + 2).kind) {
            (T::OpenBracket, _) => {
                self.position += 2;
                let parameters = self.parameters()?;
                self.expect(T::CloseBracket)?;
                ("[]", parameters)
            }
            (T::Name, T::Colon) => (self.keyword_and_name()?, Nodes::new()),
            _ => return self.function(&preamble),
        };
        self.expect(T::Colon)?;
        let ty = self.ty()?;
        let open = self.position;
        self.expect(T::OpenBrace)?;
        let accessors = self.items(Some(open), Self::accessor);
        let (header, span) = self.header(&preamble);
        Ok(node::Property::build(&mut self.tree, span, name, header, &parameters, ty, &accessors))
    }

    fn function(&mut self, preamble: &Preamble) -> Parsed {
        let is_macro = self.at(T::Macro);
        self.advance();
        let name = if self.at(T::OpenParen) && !is_macro { "" } else { self.name()? };
        let template_parameters = self.template_parameters()?;
        let signature = self.signature()?;
        let body = if is_macro { Some(self.block()?) } else { self.body()? };
        let (header, span) = self.header(preamble);
        let build = if is_macro { node::Macro::build } else { node::Method::build };
        Ok(build(&mut self.tree, span, name, header, &template_parameters, signature, body))
    }

    fn body(&mut self) -> Parsed<Option<NodeId>> {
        match self.peek() {
            T::OpenBrace => self.block().map(Some),
            _ if self.eat(T::Semicolon) => Ok(None),
            _ => Err(self.expected("`{` or `;`")),
        }
    }

    fn accessor(&mut self, accessors: &mut Nodes) -> Parsed<()> {
        let preamble = self.preamble(|kind| matches!(kind, T::Final | T::Abstract))?;
        let is_setter = self.at_word("set");
        if !is_setter && !self.at_word("get") {
            return Err(self.expected("`get` or `set`"));
        }
        self.advance();
        let parameter = if is_setter { self.setter_parameter()? } else { None };
        let body = self.body()?;
        let (header, span) = self.header(&preamble);
        let build = if is_setter { node::Setter::build } else { node::Getter::build };
        accessors.push(build(&mut self.tree, span, header, parameter, body));
        Ok(())
    }

    fn type_declaration(&mut self, preamble: &Preamble) -> Parsed {
        let build = match self.peek() {
            T::Class => node::Class::build,
            T::Struct => node::Struct::build,
            T::Interface => node::Interface::build,
            _ => node::Protocol::build,
        };
        let name = self.keyword_and_name()?;
        let template_parameters = self.template_parameters()?;
        let bases = self.after(T::Colon, |parser| parser.commas(Self::ty))?.unwrap_or_default();
        let (imports, members) = self.scope_body()?;
        let (header, span) = self.header(preamble);
        Ok(build(&mut self.tree, span, name, header, &template_parameters, &bases, &imports, &members))
    }

    fn scope_body(&mut self) -> Parsed<(Nodes, Nodes)> {
        let open = self.position;
        self.expect(T::OpenBrace)?;
        Ok((self.imports(), self.items(Some(open), Self::member)))
    }

    fn enumeration(&mut self, preamble: &Preamble) -> Parsed {
        let name = self.keyword_and_name()?;
        let base = self.after(T::Colon, Self::ty)?;
        self.expect(T::OpenBrace)?;
        let constants = self.commas_or_trailing(T::CloseBrace, Self::enumerator)?;
        let (header, span) = self.header(preamble);
        Ok(node::Enum::build(&mut self.tree, span, name, header, base, &constants))
    }

    fn enumerator(&mut self) -> Parsed {
        let preamble = self.preamble(|_| false)?;
        let name = self.name()?;
        let value = self.after(T::Assign, Self::expression)?;
        let (header, span) = self.header(&preamble);
        Ok(node::Enumerator::build(&mut self.tree, span, name, header, value))
    }
}
